import type { Coverage } from '../../../../shared/model/coverage.ts';
import type { Bytes, Message } from '../../../../shared/model/message.ts';
import type { SampledField } from '../../../../shared/model/search.ts';
import type { ScanContext } from '../../scan/context.ts';
import { sampleMessages } from '../sample.ts';

const MAX_FIELDS = 500;
const MAX_ITEMS = 20;
const MAX_DEPTH = 8;
const CEL_NAME = /^(?!(?:in|true|false|null)$)[A-Za-z_]\w*$/;

export function pathTo(parent: string, name: string): string {
  return CEL_NAME.test(name) ? `${parent}.${name}` : `${parent}[${JSON.stringify(name)}]`;
}

/** Only the shape matters here, so rounded numbers do no harm. */
function shapeOf(decoded: string | undefined, bytes: Bytes): unknown {
  const text = bytes && 'text' in bytes ? bytes.text : undefined;
  const json = decoded?.startsWith('"') ? text : (decoded ?? text);
  if (json === undefined) return text;
  try {
    return JSON.parse(json);
  } catch {
    // The failure is the answer: this text is not JSON.
    return text;
  }
}

function fieldsOf(messages: Message[]): SampledField[] {
  const types = new Map<string, Map<string, number>>();
  const visit = (path: string, value: unknown, depth: number): void => {
    if (value === undefined || (types.size >= MAX_FIELDS && !types.has(path))) return;
    const type =
      value === null ? 'null' : Array.isArray(value) ? 'list' : typeof value === 'object' ? 'map' : typeof value;
    const counts = types.get(path) ?? new Map<string, number>();
    types.set(path, counts.set(type, (counts.get(type) ?? 0) + 1));
    if (depth >= MAX_DEPTH || value === null || typeof value !== 'object') return;
    if (Array.isArray(value)) return value.slice(0, MAX_ITEMS).forEach((item) => visit(`${path}[0]`, item, depth + 1));
    for (const [name, field] of Object.entries(value)) visit(pathTo(path, name), field, depth + 1);
  };
  for (const message of messages) {
    visit('value', shapeOf(message.decodedValue, message.value), 0);
    visit('key', shapeOf(message.decodedKey, message.key), 0);
    for (const [name] of message.headers) visit(pathTo('headers', name), '', 0);
  }
  return [...types].map(([path, counts]) => {
    const all = [...counts].sort(([, one], [, other]) => other - one).map(([type]) => type);
    return { path, type: all.find((type) => type !== 'null') ?? 'null', ...(all.length > 1 && { types: all }) };
  });
}

/** The fields of a topic's newest messages, as a filter would name them. */
export async function sampleFields(
  scanContext: ScanContext,
  topic: string,
  signal: AbortSignal,
): Promise<{ fields: SampledField[]; coverage: Coverage }> {
  const { messages, coverage } = await sampleMessages(scanContext, topic, signal);
  return { fields: fieldsOf(messages), coverage };
}
