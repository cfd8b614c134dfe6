export interface Token {
  kind: 'name' | 'string' | 'number' | 'word' | 'layout';
  text: string;
}

/** Longer text is taken at its first character, because checking it would stall the window. */
const CHECKED_LENGTH = 1_000_000;
/** Deeper levels are not indented further, or the spaces would outgrow the text. */
const MAX_INDENT = 24;
const BARE = /[^\s"{}[\],:]+/y;
const NEXT_CHARACTER = /\s*(\S?)/y;

export function isJson(text: string): boolean {
  if (text.length > CHECKED_LENGTH) return /^\s{0,100}[[{]/.test(text);
  try {
    JSON.parse(text);
    return true;
  } catch {
    // The failure is the answer: this text is not JSON.
    return false;
  }
}

function matchAt(pattern: RegExp, text: string, index: number): RegExpExecArray | null {
  pattern.lastIndex = index;
  return pattern.exec(text);
}

function endOfString(text: string, start: number): number {
  let index = start + 1;
  while (index < text.length && text[index] !== '"') index += text[index] === '\\' ? 2 : 1;
  return index + 1;
}

/**
 * Lays JSON out in lines by changing only the white space between its tokens. Nothing is parsed into a value,
 * so every digit, escape and repeated name stays as it was. Text that was cut short is laid out as far as it goes.
 */
export function layOutJson(json: string): Token[] {
  const tokens: Token[] = [];
  let depth = 0;
  const newLine = (): string => `\n${'  '.repeat(Math.max(0, Math.min(depth, MAX_INDENT)))}`;
  const addLayout = (text: string): void => {
    const last = tokens.at(-1);
    if (last?.kind === 'layout') last.text += text;
    else tokens.push({ kind: 'layout', text });
  };

  for (let index = 0; index < json.length;) {
    const character = json.charAt(index);
    let end = index + 1;
    if (character === '"') {
      end = endOfString(json, index);
      tokens.push({
        kind: matchAt(NEXT_CHARACTER, json, end)?.[1] === ':' ? 'name' : 'string',
        text: json.slice(index, end),
      });
    } else if (character === '{' || character === '[') {
      const [space = '', next = ''] = matchAt(NEXT_CHARACTER, json, end) ?? [];
      const isEmpty = next === '}' || next === ']';
      if (isEmpty) end += space.length;
      else depth++;
      addLayout(character + (isEmpty ? next : newLine()));
    } else if (character === '}' || character === ']') {
      depth--;
      addLayout(newLine() + character);
    } else if (character === ',' || character === ':') {
      addLayout(character === ',' ? `,${newLine()}` : ': ');
    } else {
      const [bare] = matchAt(BARE, json, index) ?? [];
      if (bare !== undefined) tokens.push({ kind: /^[-\d]/.test(bare) ? 'number' : 'word', text: bare });
      end = index + (bare?.length ?? 1);
    }
    index = end;
  }
  return tokens;
}
