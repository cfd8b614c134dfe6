const LIMIT_AFTER = { lines: 2000, ms: 800 };
let linesPrinted = 0;
let isLimited = false;

/**
 * Under a steady flow of messages V8 grows its young generation to over 100 MB, which gains nothing here.
 * Stopping that also discards compiled code that a short run needs, so it waits until the run proves long.
 */
export function keepHeapSmall(newLines: number): void {
  linesPrinted += newLines;
  if (isLimited || (linesPrinted < LIMIT_AFTER.lines && performance.now() < LIMIT_AFTER.ms)) return;
  isLimited = true;
  stopYoungGrowth();
}

export function stopYoungGrowth(): void {
  process.getBuiltinModule('node:v8').setFlagsFromString('--semi-space-growth-factor=1');
}

/** For a command whose garbage lives long enough to grow old. V8 would let that reach several times what is in use. */
export function collectOldGarbageEarly(growthPercent = 50): void {
  process.getBuiltinModule('node:v8').setFlagsFromString(`--heap-growing-percent=${growthPercent}`);
}
