/** A cell as the number, truth value, list or object that it spells, if it does. An empty one is null. */
export function cellAsJson(cell: string): string | undefined {
  const text = cell.trim();
  if (text === '') return 'null';
  // Spreadsheets write TRUE, and Python True.
  if (/^(true|false|null)$/i.test(text)) return text.toLowerCase();
  try {
    JSON.parse(text);
    return text;
  } catch {
    // The parser's refusal is the answer.
    return undefined;
  }
}
