/** Below this many bytes a loop beats the call into native code. */
const NATIVE_COPY_FROM = 48;

export function copyLiteral(source: Buffer, from: number, target: Buffer, to: number, length: number): void {
  if (length >= NATIVE_COPY_FROM) source.copy(target, to, from, from + length);
  else for (let i = 0; i < length; i++) target[to + i] = source[from + i]!;
}

/** Repeats earlier output. A match may overlap itself, which is how runs are encoded. */
export function copyMatch(output: Buffer, to: number, distance: number, length: number): void {
  const from = to - distance;
  if (length >= NATIVE_COPY_FROM && distance >= length) output.copyWithin(to, from, from + length);
  else for (let i = 0; i < length; i++) output[to + i] = output[from + i]!;
}
