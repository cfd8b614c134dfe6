/** JSON.stringify escapes the C0 controls but leaves these, and one of them starts a terminal command. */
const UNSAFE_IN_JSON = /[\u007f-\u009f]/g;

export function escapeCode(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

/** The same JSON, safe to show. */
export function inertJson(json: string): string {
  // Most output is ASCII, and these two tests are many times faster than the pattern.
  if (Buffer.byteLength(json) === json.length && !json.includes('\u007f')) return json;
  return json.replace(UNSAFE_IN_JSON, escapeCode);
}
