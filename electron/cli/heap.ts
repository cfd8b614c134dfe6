const LIMIT_AFTER = { lines: 2000, ms: 800 };
const GARBAGE_BYTES = 24 * 1024 * 1024;
const LEAST_GROWTH_PERCENT = 20;
const ADJUST_EVERY_MS = 250;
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

function stopYoungGrowth(): void {
  process.getBuiltinModule('node:v8').setFlagsFromString('--semi-space-growth-factor=1');
}

/** For a command whose garbage lives long enough to grow old. V8 would let that reach several times what is in use. */
export function collectOldGarbageEarly(growthPercent = 50): void {
  process.getBuiltinModule('node:v8').setFlagsFromString(`--heap-growing-percent=${growthPercent}`);
}

/**
 * For a command that may hold few letters or a million. V8 takes its allowance for garbage as a share of the heap, and
 * the share that suits a large heap would have it collect a small one all the time.
 */
export function limitGarbage(): void {
  stopYoungGrowth();
  // With so small a young generation, sharing its collection among threads costs more than it saves.
  process.getBuiltinModule('node:v8').setFlagsFromString('--no-parallel-scavenge');
  const adjust = (): void => {
    const share = GARBAGE_BYTES / process.getBuiltinModule('node:v8').getHeapStatistics().used_heap_size;
    collectOldGarbageEarly(Math.max(LEAST_GROWTH_PERCENT, Math.round(100 * share)));
  };
  adjust();
  setInterval(adjust, ADJUST_EVERY_MS).unref();
}
