import type { Reporter, TestModule } from 'vitest/node';

/** Prints why tests were skipped, which Vitest's default reporter leaves out. `--reporter=verbose` names each test. */
export default class SkipReporter implements Reporter {
  onTestRunEnd(modules: readonly TestModule[]): void {
    for (const { relativeModuleId, children } of modules) {
      const reasons = [...children.allTests()].flatMap((test) => {
        const result = test.result();
        return result.state === 'skipped' && result.note ? [result.note] : [];
      });
      if (reasons.length > 0) console.log(`Skipped in ${relativeModuleId}:`);
      for (const [reason, { length }] of Map.groupBy(reasons, (text) => text)) {
        console.log(`${String(length).padStart(5)}  ${reason}`);
      }
    }
  }
}
