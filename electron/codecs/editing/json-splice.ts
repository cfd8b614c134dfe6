export type Path = (string | number)[];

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

/** Of two fields with one name the last counts, as it does for a parser. */
function membersOf(json: string, { start }: TextSpan): Map<string | number, TextSpan> {
  const members = new Map<string | number, TextSpan>();
  const isObject = json[start] === '{';
  if (!isObject && json[start] !== '[') return members;
  for (let at = start + 1; !/^[\]}]$/.test(tokenAt(json, at).text);) {
    const name = isObject ? tokenAt(json, at) : undefined;
    const value = valueAt(json, name ? tokenAt(json, name.end).end : at);
    members.set(name ? (JSON.parse(name.text) as string) : members.size, value);
    const next = tokenAt(json, value.end);
    at = next.text === ',' ? next.end : value.end;
  }
  return members;
}

/**
 * Sets one field of valid JSON, and leaves every other character as it is. A field that an object lacks is added.
 * Undefined if the path leads nowhere.
 */
export function spliceJson(json: string, path: Path, value: string): string | undefined {
  let span = valueAt(json, 0);
  for (const [depth, step] of path.entries()) {
    const members = membersOf(json, span);
    const member = members.get(step);
    if (member) {
      span = member;
      continue;
    }
    if (depth < path.length - 1 || typeof step !== 'string' || json[span.start] !== '{') return undefined;
    const at = json.slice(0, span.end - 1).trimEnd().length;
    return `${json.slice(0, at)}${members.size > 0 ? ',' : ''}${JSON.stringify(step)}:${value}${json.slice(at)}`;
  }
  return json.slice(0, span.start) + value + json.slice(span.end);
}
