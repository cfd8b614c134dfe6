// A stream's subject transform, and its inverse. The functions are those of nats-server's subject mapping.

import { covers } from './subjects.ts';

export interface SubjectTransform {
  /** Empty for every subject. */
  src?: string;
  dest: string;
}

interface MappingCall {
  name: string;
  args: string[];
}

const FNV = { offset: 0x81_1c_9d_c5, prime: 0x01_00_01_93 };

function parseCall(token: string): MappingCall | undefined {
  const [, index] = /^\$(\d+)$/.exec(token) ?? [];
  if (index !== undefined) return { name: 'wildcard', args: [index] };
  const [, name, args = ''] = /^\{\{\s*(\w+)\s*\((.*)\)\s*\}\}$/.exec(token) ?? [];
  return name === undefined ? undefined : { name: name.toLowerCase(), args: args.split(',').map((arg) => arg.trim()) };
}

function partition(key: string, count: number): string {
  const hash = Buffer.from(key, 'latin1').reduce((sum, byte) => Math.imul(sum ^ byte, FNV.prime) >>> 0, FNV.offset);
  return String(count === 0 ? 0 : hash % count);
}

function slices(token: string, size: number, first: number): string {
  const pieces = [token.slice(0, first)];
  for (let at = first; at < token.length; at += size) pieces.push(token.slice(at, at + size));
  return pieces.join('.');
}

/** Undefined where the result cannot be foretold, as that of `random`. */
function evaluate({ name, args }: MappingCall, wildcards: string[], subject: string): string | undefined {
  const [first = '', ...rest] = args;
  if (name === 'partition') {
    return partition(rest.length > 0 ? rest.map((index) => wildcards[Number(index) - 1]).join('') : subject, +first);
  }
  const token = wildcards[Number(first) - 1];
  if (name === 'random' || token === undefined) return undefined;
  if (name === 'split') return token.split(rest[0]!).filter(Boolean).join('.');
  const size = Number(rest[0]);
  if (name === 'wildcard' || !(size > 0 && size < token.length)) return token;
  const results: Record<string, string> = {
    left: token.slice(0, size),
    right: token.slice(-size),
    splitfromleft: slices(token, token.length, size),
    splitfromright: slices(token, size, token.length - size),
    slicefromleft: slices(token, size, size),
    slicefromright: slices(token, size, token.length % size || size),
  };
  return results[name];
}

/** The server counts and hashes bytes, so each is made one character. */
function asBytes(text: string): string {
  return Buffer.from(text).toString('latin1');
}

/** A `random` token is `*`. */
export function transformed({ src, dest }: SubjectTransform, subject: string): string {
  if (!dest || !covers(src || '>', subject)) return subject;
  const [source, tokens] = [(src || '>').split('.'), asBytes(subject).split('.')];
  const wildcards = tokens.filter((_, index) => source[index] === '*');
  const results = asBytes(dest)
    .split('.')
    .map((token) => {
      const call = parseCall(token);
      if (call) return evaluate(call, wildcards, tokens.join('.')) ?? '*';
      return token === '>' ? tokens.slice(source.length - 1).join('.') : token;
    });
  return Buffer.from(results.join('.'), 'latin1').toString();
}

/** Each way of sharing the stored tokens among the destination's, as the source's wildcards by number, and `>`. */
function* assignments(dest: string[], stored: string[]): Generator<Record<string, string>> {
  const [token, ...later] = dest;
  if (token === undefined) return yield* stored.length === 0 ? [{}] : [];
  if (stored.length < dest.length) return;
  if (token === '>') return yield { '>': stored.join('.') };
  const call = parseCall(token);
  if (!call && token !== stored[0]) return;
  const spreads = /^(split|slice)/.test(call?.name ?? '');
  for (let count = 1; count <= (spreads ? stored.length - later.length : 1); count++) {
    const whole = stored.slice(0, count).join(call?.name === 'split' ? call.args[1] : '');
    const own = call && (spreads || call.name === 'wildcard') ? { [Number(call.args[0])]: whole } : {};
    for (const others of assignments(later, stored.slice(count))) yield { ...own, ...others };
  }
}

/** The subject that is stored as `stored`. Undefined if there is none, or the transform keeps too little to tell it. */
export function untransformed(transform: SubjectTransform, stored: string): string | undefined {
  for (const known of assignments(transform.dest.split('.'), stored.split('.'))) {
    let wildcards = 0;
    const tokens = (transform.src || '>')
      .split('.')
      .map((token) => (token === '*' ? known[++wildcards] : token === '>' ? known['>'] : token));
    if (tokens.includes(undefined)) return undefined;
    if (covers(transformed(transform, tokens.join('.')), stored)) return tokens.join('.');
  }
  return undefined;
}
