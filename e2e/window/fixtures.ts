import { test as base, expect } from '@playwright/test';
import { provideDisplay } from '../../build/display.ts';
import { startWitness } from '../witnesses/pulsar.ts';
import type { Witness } from '../witnesses/pulsar.ts';
import { launchWeir } from './app.ts';
import type { Weir } from './app.ts';

import { retainingNamespace } from './topics.ts';

export { expect };

/** A test also fails if a page that it launched threw, or broke its content security policy. */
export const test = base.extend<{ launch: typeof launchWeir; namespace: string }, { witness: Witness; display: void }>({
  display: [
    async ({}, provide, { parallelIndex }) => {
      if (parallelIndex > 0) delete process.env.DISPLAY;
      const stop = await provideDisplay();
      await provide();
      stop();
    },
    { scope: 'worker', auto: true },
  ],
  launch: async ({}, provide, testInfo) => {
    const launched: Weir[] = [];
    await provide(async (args, options) => {
      const weir = await launchWeir(args, options);
      launched.push(weir);
      return weir;
    });
    for (const weir of launched.toReversed()) {
      if (testInfo.status !== 'passed' && !weir.page.isClosed()) {
        await weir.page.screenshot({ path: testInfo.outputPath('failure.png') });
      }
      await weir[Symbol.asyncDispose]();
    }
    expect(launched.flatMap(({ errors }) => errors)).toEqual([]);
  },
  namespace: async ({}, provide) => provide(await retainingNamespace()),
  witness: [
    async ({}, provide) => {
      const witness = await startWitness();
      await provide(witness);
      await witness.close();
    },
    { scope: 'worker', timeout: 240_000 },
  ],
});
