/** A separator is taken only between thousands, since `1,5` and `0,500` can be fractions. */
const NUMBER = /^(\d+|[1-9]\d{0,2}([,_\s]\d{3})+)(\.\d+)?$/;

export function parseNumber(text: string): number | undefined {
  const trimmed = text.trim();
  return NUMBER.test(trimmed) ? Number(trimmed.replace(/[,_\s]/g, '')) : undefined;
}

/** A whole number above zero. `1.000` is none, since it is one to some people and a thousand to others. */
export function parseCount(text: string): number | undefined {
  const count = text.includes('.') ? undefined : parseNumber(text);
  return count && Number.isSafeInteger(count) ? count : undefined;
}
