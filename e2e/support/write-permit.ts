import { WritePermit } from '../../electron/brokers/write-permit.ts';

/** For tests that call an adapter's write methods themselves, with no gate in between. */
export const TEST_PERMIT = new WritePermit('test');
