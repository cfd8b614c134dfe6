/** Far below the 4 KB that a server takes in one protocol line, over which it drops the connection. */
const MAX_SUBJECT_BYTES = 3072;

/**
 * Why this is not a subject, or with `wildcards` not a filter. White space would end it within a protocol line. With a
 * `name`, the subject is called that and is not quoted.
 */
export function subjectObjection(subject: string, { wildcards = false, name = '' } = {}): string | undefined {
  const shown = JSON.stringify(subject.slice(0, 200));
  const it = name || `The subject ${shown}`;
  const tokens = subject.split('.');
  if (/[ \p{Cc}]/u.test(subject)) return `${it} holds white space or a control character.`;
  if (tokens.includes('')) return `${it} has an empty token.`;
  if (Buffer.byteLength(subject) > MAX_SUBJECT_BYTES) return `The subject is over ${MAX_SUBJECT_BYTES} bytes long.`;
  if (!wildcards && !isLiteral(subject)) return `${it} has a wildcard, and a message needs one subject.`;
  if (tokens.slice(0, -1).includes('>')) return `In the filter ${shown}, > must be the last token.`;
  return undefined;
}

export function isLiteral(subject: string): boolean {
  return !/(?:^|\.)[*>](?:\.|$)/.test(subject);
}

/** Whether `filter` takes every subject that `subject`, which may be a filter too, stands for. */
export function covers(filter: string, subject: string): boolean {
  const [wanted, tokens] = [filter.split('.'), subject.split('.')];
  for (const [index, token] of wanted.entries()) {
    const own = tokens[index];
    if (own === undefined) return false;
    if (token === '>') return true;
    if (own === '>' || (token !== '*' && token !== own)) return false;
  }
  return wanted.length === tokens.length;
}

/** Whether some subject passes both filters. */
export function overlap(one: string, other: string): boolean {
  const [ones, others] = [one.split('.'), other.split('.')];
  for (const [index, token] of ones.entries()) {
    const own = others[index];
    if (own === undefined) return false;
    if (token === '>' || own === '>') return true;
    if (token !== '*' && own !== '*' && token !== own) return false;
  }
  return ones.length === others.length;
}

/** Stream and consumer names become tokens of API subjects. */
export function isName(name: string): boolean {
  return /^[^ \p{Cc}.*>/\\]{1,255}$/u.test(name);
}
