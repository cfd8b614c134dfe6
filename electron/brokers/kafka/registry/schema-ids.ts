// A registry's serialisers begin a key or value with a zero byte and the schema's id in four more.

const PREFIX_BYTES = 5;

/** Zero where there is none. */
export function schemaIdAt(bytes: Buffer, start: number, size: number): number {
  return size >= PREFIX_BYTES && bytes[start] === 0 ? Math.max(0, bytes.readInt32BE(start + 1)) : 0;
}

/** The "schema version" of a record: the id of its value's schema, after `KEY-ID/` if its key has one too. */
export function formatSchemaIds(key: number, value: number): string | undefined {
  if (key > 0) return `${key}/${value || ''}`;
  return value > 0 ? String(value) : undefined;
}

export function parseSchemaIds(version: string): { key: number; value: number } {
  const [value, key = 0] = version.split('/').reverse().map(Number);
  return { key, value: value ?? 0 };
}
