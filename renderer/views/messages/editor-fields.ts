import { timeAsPlace } from '../../../shared/input/place.ts';
import { requireTime } from '../../../shared/input/time.ts';
import type { Bytes, Message } from '../../../shared/model/message.ts';
import type { MessageDraft } from '../../../shared/model/produce.ts';
import { NO_PLACE, readingsOf } from '../../state/places.ts';
import type { Readings, TypedPlace } from '../../state/places.ts';

/** `decoded` is JSON that the topic's schema encodes. The rest are the stored bytes. */
export type MessageFormState = 'decoded' | 'text' | 'base64' | 'null';

export interface Typed {
  form: MessageFormState;
  text: string;
}

export interface EditorFields {
  key: Typed;
  value: Typed;
  headers: { name: string; value: Typed }[];
  eventAt: TypedPlace;
  /** What an original has besides. The editor shows only the topic's own fields among them. */
  kept: Pick<MessageDraft, 'orderingKey' | 'details' | 'schemaVersion' | 'topic' | 'subject' | 'rank' | 'valueType'>;
  /** An original's key, which keeps its bytes for as long as it reads the same. */
  originalKey?: Pick<Message, 'key' | 'decodedKey'>;
}

/** A text field would drop or change line ends and controls, so such text is edited as base64. */
function toTyped(bytes: Bytes, decoded: string | undefined, unsafe = /\p{Cc}/u): Typed {
  if (bytes === null) return { form: 'null', text: '' };
  if ('text' in bytes && !unsafe.test(bytes.text)) return { form: 'text', text: bytes.text };
  if (decoded !== undefined) return { form: 'decoded', text: decoded };
  return { form: 'base64', text: 'text' in bytes ? new TextEncoder().encode(bytes.text).toBase64() : bytes.base64 };
}

export function toFields(original: Message | undefined): EditorFields {
  if (!original)
    return {
      key: { form: 'null', text: '' },
      value: { form: 'text', text: '' },
      headers: [],
      eventAt: NO_PLACE,
      kept: {},
    };
  const { key, value, decodedKey, decodedValue, orderingKey, details, schemaVersion, topic, subject, rank } = original;
  const isEncoded = decodedValue !== undefined && !(value && 'text' in value && /^\s*[[{]/.test(value.text));
  const isInline = isEncoded && key === null && decodedKey !== undefined;
  return {
    key: isInline ? { form: 'decoded', text: decodedKey } : toTyped(key, decodedKey),
    value: isEncoded ? { form: 'decoded', text: decodedValue } : toTyped(value, undefined, /[^\P{Cc}\n\t]/u),
    headers: original.headers.map(([name, bytes]) => ({ name, value: toTyped(bytes, undefined) })),
    eventAt: { text: original.eventAt ?? '' },
    kept: { orderingKey, details, schemaVersion, topic, subject, rank, valueType: original.valueType },
    ...(key && { originalKey: { key, decodedKey } }),
  };
}

function toBytes({ form, text }: Typed): Bytes {
  if (form === 'null') return null;
  return form === 'base64' ? { base64: text.replace(/\s/g, '') } : { text };
}

/** An original's stamp is kept as it is, even one that is no date. */
export function readEventTime({ text, zone }: TypedPlace): Readings {
  if (text.trim() === '' || (zone === undefined && !/^\d{4}-/.test(text))) return {};
  return readingsOf(() => timeAsPlace(requireTime(text, { zone }), zone));
}

/** `eventAt` is the instant that the field's text was read as. */
export function toDraft({ key, value, headers, kept, originalKey }: EditorFields, eventAt: string): MessageDraft {
  const decoded = key.text === originalKey?.decodedKey ? originalKey : { decodedKey: key.text };
  return {
    ...kept,
    ...(key.form === 'decoded' ? decoded : { key: toBytes(key) }),
    ...(value.form === 'decoded' ? { decodedValue: value.text } : { value: toBytes(value) }),
    headers: headers.map((header) => [header.name, toBytes(header.value)]),
    eventAt: eventAt || null,
  };
}
