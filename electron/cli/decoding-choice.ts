// A decoding on the command line: `[FRAME[:ID],][COMPRESSION,]FORMAT`.

import {
  chainOf,
  chainText,
  formatNamed,
  formatNameOf,
  needsFile,
  partsOf,
  standaloneNamed,
} from '../../shared/model/chain.ts';
import type { DecodedSide, DecodingChoice, SideSuggestion, Wrapping } from '../../shared/model/chain.ts';
import { WeirError } from '../../shared/model/errors.ts';
import { COMPRESSIONS, FRAME_TYPES, INTERNAL_LOGS, PRIMITIVE_TYPES } from '../../shared/model/schema.ts';
import type { FormatSpec } from '../../shared/model/schema.ts';
import type { Invocation } from './invocation.ts';

const FORMATS = [
  'bytes',
  'json',
  'msgpack',
  'cbor',
  'avro:FILE',
  'protobuf:FILE[#MESSAGE]',
  ...INTERNAL_LOGS,
  ...PRIMITIVE_TYPES,
].join(', ');
const FRAMES = FRAME_TYPES.map((type) => `${type}[:ID]`).join(', ');
export const CHAIN_HELP = `[FRAME,][COMPRESSION,]FORMAT, such as gzip,json. The frames are ${FRAMES}. The compressions are ${COMPRESSIONS.join(', ')}. The formats are ${FORMATS}`;

/** The format is all that is left, so a file's name may have commas. */
const STEPS = new RegExp(
  `^(?:(${FRAME_TYPES.join('|')})(?::([^,]*))?(?:,\\s*|$))?(?:(${COMPRESSIONS.join('|')})(?:,\\s*|$))?(.*)$`,
  's',
);

function refusal(message: string): WeirError {
  return new WeirError('INVALID_INPUT', message, { hint: `Give ${CHAIN_HELP}. --suggest finds one from a sample.` });
}

async function parseFormat(run: Invocation, text: string): Promise<FormatSpec> {
  const named = formatNamed(text);
  if (named) return named;
  const [, format = '', file, messageType] = /^(\w+):(.+?)(?:#([\w.]+))?$/.exec(text) ?? [];
  if (needsFile(text)) throw refusal(`${text} needs a schema file, as in ${text}:FILE.`);
  if (!needsFile(format) || file === undefined) throw refusal(`"${text}" is not a format.`);
  const granted = run.api.grantFile(file, 'read');
  const { spec, messageTypes } = await run.api.call('decoding.load', { format, file: granted }, run.signal);
  if (spec.format !== 'protobuf' || messageType === undefined) return spec;
  const chosen = messageTypes.filter((name) => name === messageType || name.endsWith(`.${messageType}`));
  const match = chosen.length === 1 ? chosen[0] : chosen.find((name) => name === messageType);
  if (match !== undefined) return { ...spec, messageType: match };
  throw new WeirError('INVALID_INPUT', `${file} has no single message named ${messageType}.`, {
    hint: `It has ${messageTypes.join(', ')}.`,
  });
}

export async function parseChoice(run: Invocation, side: DecodedSide, text: string): Promise<DecodingChoice> {
  const [, frameName, id, compressionName, format = ''] = STEPS.exec(text)!;
  const type = FRAME_TYPES.find((known) => known === frameName);
  const wrapping: Wrapping = {
    frame: type && { type, ...(id !== undefined && { id }) },
    compression: COMPRESSIONS.find((known) => known === compressionName),
  };
  const standalone = standaloneNamed(format, side);
  if (format === text) return standalone ?? parseFormat(run, format);
  if (standalone) throw refusal(`${format} takes neither a frame nor compression.`);
  if (format === '') throw refusal(`"${text}" lacks a format at its end, as in ${chainText(wrapping, 'json')}.`);
  if (type && id === undefined && format.startsWith('avro:')) {
    throw new WeirError('INVALID_INPUT', `An Avro file behind a frame needs its schema's id, as in ${type}:ID.`, {
      hint: 'It would read the messages of another schema version wrongly. --suggest names the id of the newest messages.',
    });
  }
  return chainOf(wrapping, await parseFormat(run, format));
}

export function describeChoice(choice: DecodingChoice | undefined): string {
  if (!choice) return "by the topic's schema";
  const { data, ...wrapping } = partsOf(choice);
  return chainText(wrapping, data?.format === 'protobuf' ? `protobuf ${data.messageType}` : formatNameOf(choice));
}

/** What to give the option, with FILE in the place of a schema file. */
export function suggestedText(suggestion: SideSuggestion): string | null {
  if (suggestion.verdict !== 'chain') return null;
  const { format } = suggestion.steps;
  return chainText(suggestion.steps, needsFile(format) ? `${format}:FILE` : format);
}

export function describeSuggestion(side: DecodedSide, suggestion: SideSuggestion): string {
  const sampled = `${suggestion.sampled.toLocaleString('en')} sampled`;
  if (suggestion.verdict === 'chain') {
    return `${suggestion.fits.toLocaleString('en')} of ${sampled} look like this: --${side} ${suggestedText(suggestion)}`;
  }
  if (suggestion.verdict === 'unknown') {
    const start = chainText(suggestion.steps, 'avro:FILE');
    return `${suggestion.fits.toLocaleString('en')} of ${sampled} are in a format that Weir does not recognise. If it is Avro: --${side} ${start}`;
  }
  return suggestion.verdict === 'empty' ? 'none in the sample.' : `all ${sampled} are readable as they are.`;
}
