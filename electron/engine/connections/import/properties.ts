const ESCAPES: Record<string, string> = { t: '\t', n: '\n', r: '\r', f: '\f' };
const CONTINUED = /(?<!\\)(\\\\)*\\$/;
const ENTRY = /^((?:\\.|[^\s=:\\])*)\s*[=:]?\s*(.*)$/s;
/** A Windows path with single backslashes, which must not be read as escapes. */
const WINDOWS_PATH = /^(file:\/*)?[a-z]:\\(?!\\)/i;

function unescape(text: string): string {
  return text.replace(/\\(?:u([\da-f]{4})|(.))/gis, (_, code: string | undefined, character: string) =>
    code ? String.fromCharCode(Number.parseInt(code, 16)) : (ESCAPES[character] ?? character),
  );
}

function logicalLines(text: string): string[] {
  const lines: string[] = [];
  let continued = false;
  for (const physical of text.split(/\r\n|\r|\n/)) {
    const line = physical.trim();
    if (!continued && /^([#!]|$)/.test(line)) continue;
    const before = continued ? lines.pop()! : '';
    continued = CONTINUED.test(line);
    lines.push(before + (continued ? line.slice(0, -1) : line));
  }
  return lines;
}

/**
 * Java's properties format, and also what people add to it and Java would take for part of the value: quotes around
 * it, spaces after it, and a comment after it. Only quotes set a comment off from a secret, which may hold a `#`.
 */
export function parseProperties(text: string): Map<string, string> {
  const properties = new Map<string, string>();
  for (const line of logicalLines(text)) {
    const [, key = '', written = ''] = ENTRY.exec(line.replace(/^export\s+(?=\w+=)/, '')) ?? [];
    const quoted = /^(["'])(.*?)\1\s*(#.*)?$/s.exec(written)?.[2];
    const mayHoldHash = /password|secret|jaas|user\.info|params/i.test(key);
    const value = (quoted ?? (mayHoldHash ? written : written.replace(/(^|\s)#.*$/s, ''))).trim();
    // A later line wins, also an empty one.
    properties.set(unescape(key), WINDOWS_PATH.test(value) ? value : unescape(value));
  }
  return properties;
}
