/**
 * Which message of a .proto file Confluent's serialisers mean: a count, then an index for each level of nesting.
 * No indexes mean the first. Undefined if the bytes end too early.
 */
export function readIndexes(bytes: Buffer): number[] | undefined {
  const numbers: number[] = [];
  let [value, shift] = [0, 0];
  for (const byte of bytes) {
    value |= (byte & 0x7f) << shift;
    shift += 7;
    if (byte >= 0x80) continue;
    numbers.push((value >>> 1) ^ -(value & 1));
    if (numbers.length > numbers[0]!) return numbers.length > 1 ? numbers.slice(1) : [0];
    [value, shift] = [0, 0];
  }
  return undefined;
}
