import { asSentence, hasCode } from '../../../../shared/model/errors.ts';
import type { PulsarSession } from '../../../pulsar-client/core/session.ts';

export const BATCH_INDEX_SETTING = 'acknowledgmentAtBatchIndexLevelEnabled';
const ON_BY_DEFAULT_SINCE = { major: 4, minor: 1 };

/** Whether a cursor can stand inside a batch. Without that, the broker accepts such a move and goes to the batch's start. */
export interface BatchIndexSupport {
  isOn: boolean;
  /** Says that `isOn` is only the default of the broker's version, and why. */
  assumption?: string;
}

export async function batchIndexSupport(session: PulsarSession, signal: AbortSignal): Promise<BatchIndexSupport> {
  try {
    const path = '/admin/v2/brokers/configuration/runtime';
    const settings = await session.admin.request<Record<string, string>>('GET', path, { signal });
    return { isOn: settings[BATCH_INDEX_SETTING] === 'true' };
  } catch (error) {
    if (!hasCode(error, 'NOT_ALLOWED', 'AUTHENTICATION_FAILED', 'NOT_FOUND')) throw error;
    const { serverVersion } = await session.connect(signal);
    const [major = 0, minor = 0] = serverVersion.match(/\d+/g)?.map(Number) ?? [];
    const isOn = (major - ON_BY_DEFAULT_SINCE.major || minor - ON_BY_DEFAULT_SINCE.minor) >= 0;
    const assumption = `Weir could not read ${BATCH_INDEX_SETTING}, and takes it to be ${isOn}, as by default in this version. ${asSentence(error.message)}`;
    return { isOn, assumption };
  }
}
