const LINES_BEFORE_LIMITING = 2000;
let linesPrinted = 0;

/**
 * Under a steady flow of output V8 grows its young generation to over 100 MB, which gains nothing here.
 * Stopping that also discards compiled code that a short run needs, so it waits until the output proves long.
 */
export function keepHeapSmall(newLines: number): void {
  const crosses = linesPrinted < LINES_BEFORE_LIMITING && linesPrinted + newLines >= LINES_BEFORE_LIMITING;
  linesPrinted += newLines;
  if (crosses) stopYoungGrowth();
}

export function stopYoungGrowth(): void {
  process.getBuiltinModule('node:v8').setFlagsFromString('--semi-space-growth-factor=1');
}

/** For a command whose garbage lives long enough to grow old. V8 would let that reach several times what is in use. */
export function collectOldGarbageEarly(growthPercent = 50): void {
  process.getBuiltinModule('node:v8').setFlagsFromString(`--heap-growing-percent=${growthPercent}`);
}
