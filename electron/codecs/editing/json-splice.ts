import type { Path } from './field-path.ts';

const TOKEN = /\s*("[^"\\]*(?:\\.[^"\\]*)*"|[[\]{}:,]|[^\s[\]{}:,"]+)/y;

interface TextSpan {
  start: number;
  end: number;
}

function tokenAt(json: string, at: number): TextSpan & { text: string } {
  TOKEN.lastIndex = at;
  const text = TOKEN.exec(json)![1]!;
  return { text, start: TOKEN.lastIndex - text.length, end: TOKEN.lastIndex };
}

function valueAt(json: string, at: number): TextSpan {
  const { start } = tokenAt(json, at);
  let [end, depth] = [start, 0];
  do {
    const token = tokenAt(json, end);
    if (token.text === '{' || token.text === '[') depth++;
    else if (token.text === '}' || token.text === ']') depth--;
    ({ end } = token);
  } while (depth > 0);
  return { start, end };
}

interface JsonMember extends TextSpan {
  step: string | number;
  /** Where its name lies. An item of a list has an empty name at its start. */
  name: TextSpan;
}

function membersOf(json: string, { start }: TextSpan): JsonMember[] {
  const members: JsonMember[] = [];
  const isObject = json[start] === '{';
  if (!isObject && json[start] !== '[') return members;
  for (let at = start + 1; !/^[\]}]$/.test(tokenAt(json, at).text);) {
    const name = isObject ? tokenAt(json, at) : undefined;
    const value = valueAt(json, name ? tokenAt(json, name.end).end : at);
    const step = name ? (JSON.parse(name.text) as string) : members.length;
    members.push({ start: value.start, end: value.end, step, name: name ?? { start: value.start, end: value.start } });
    const next = tokenAt(json, value.end);
    at = next.text === ',' ? next.end : value.end;
  }
  return members;
}

/** Of two fields with one name the last counts, as it does for a parser. */
function spanAt(json: string, path: Path): TextSpan | undefined {
  let span: TextSpan | undefined = valueAt(json, 0);
  for (const wanted of path) span = span && membersOf(json, span).findLast(({ step }) => step === wanted);
  return span;
}

function replaced(json: string, { start, end }: TextSpan, text: string): string {
  return json.slice(0, start) + text + json.slice(end);
}

/** One field of valid JSON, as it is written. */
export function readJson(json: string, path: Path): string | undefined {
  const span = spanAt(json, path);
  return span && json.slice(span.start, span.end);
}

/**
 * Sets one field of valid JSON, and leaves every other character as it is. A field that an object lacks is added.
 * Undefined if the path leads nowhere.
 */
export function spliceJson(json: string, path: Path, value: string): string | undefined {
  const parent = spanAt(json, path.slice(0, -1));
  const last = path.at(-1);
  if (!parent || last === undefined) return parent && replaced(json, parent, value);
  const members = membersOf(json, parent);
  const present = members.filter(({ step }) => step === last);
  // A name that occurs twice is set twice, so that a value which was to be hidden does not stay behind.
  if (present.length > 0) return present.reduceRight((text, member) => replaced(text, member, value), json);
  if (typeof last !== 'string' || json[parent.start] !== '{') return undefined;
  const at = members.at(-1)?.end ?? parent.start + 1;
  return replaced(json, { start: at, end: at }, `${members.length > 0 ? ',' : ''}${JSON.stringify(last)}:${value}`);
}

/** Removes a field or an item of valid JSON, with one comma. */
export function removeFromJson(json: string, path: Path): string {
  const parent = spanAt(json, path.slice(0, -1));
  const members = parent ? membersOf(json, parent) : [];
  const index = members.findIndex(({ step }) => step === path.at(-1));
  const member = members[index];
  if (!member) return json;
  const next = members[index + 1];
  const span = next
    ? { start: member.name.start, end: next.name.start }
    : { start: members[index - 1]?.end ?? member.name.start, end: member.end };
  const rest = replaced(json, span, '');
  return typeof member.step === 'string' ? removeFromJson(rest, path) : rest;
}
