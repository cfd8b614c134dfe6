import { provideDisplay } from '../../build/display.ts';
import { electronExecutable } from '../../build/electron-runtime.ts';
import { provideSharedPulsar } from './pulsar.ts';

/** Sets WEIR_ELECTRON, DISPLAY and WEIR_TEST_PULSAR for whatever opens windows, and gives the tear-down. */
export default async function provideWindowEnvironment(): Promise<() => Promise<void>> {
  process.env.WEIR_ELECTRON = await electronExecutable();
  delete process.env.ELECTRON_RUN_AS_NODE;
  const stopDisplay = await provideDisplay();
  try {
    const stopPulsar = await provideSharedPulsar();
    return () => stopPulsar().finally(stopDisplay);
  } catch (error) {
    stopDisplay();
    throw error;
  }
}
