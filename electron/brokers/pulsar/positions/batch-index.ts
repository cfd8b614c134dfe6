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

/** A proxy greets with its own version. Any role may ask the admin API for a broker's. */
async function brokerVersion(session: PulsarSession, signal: AbortSignal): Promise<string> {
  const { serverVersion, isProxy } = await session.connect(signal);
  return isProxy
    ? (await session.admin.raw('GET', '/admin/v2/brokers/version', { signal })).body.toString()
    : serverVersion;
}

export async function batchIndexSupport(session: PulsarSession, signal: AbortSignal): Promise<BatchIndexSupport> {
  try {
    const path = '/admin/v2/brokers/configuration/runtime';
    const settings = await session.admin.request<Record<string, string>>('GET', path, { signal });
    return { isOn: settings[BATCH_INDEX_SETTING] === 'true' };
  } catch (error) {
    if (!hasCode(error, 'NOT_ALLOWED', 'AUTHENTICATION_FAILED', 'NOT_FOUND')) throw error;
    const [major = 0, minor = 0] = (await brokerVersion(session, signal)).match(/\d+/g)?.map(Number) ?? [];
    const isOn = (major - ON_BY_DEFAULT_SINCE.major || minor - ON_BY_DEFAULT_SINCE.minor) >= 0;
    const assumption = `Weir could not read ${BATCH_INDEX_SETTING}, and takes it to be ${isOn}, as by default in this version. ${asSentence(error.message)}`;
    return { isOn, assumption };
  }
}
