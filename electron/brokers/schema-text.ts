function keepDigits(_: string, value: unknown, context?: { source?: string }): unknown {
  return typeof value === 'number' && context?.source ? JSON.rawJSON(context.source) : value;
}

/** Lays a JSON schema out in lines. Other text stays as it is. */
export function indentJson(text: string): string {
  try {
    return JSON.stringify(JSON.parse(text, keepDigits), undefined, 2);
  } catch {
    // The failure is the answer: this text is not JSON.
    return text;
  }
}
