import { hasCode } from '../../../shared/model/errors.ts';
import { describeStreams } from './client/listing.ts';
import { isOffline } from './client/stream.ts';
import type { JetStreamApi, StreamInfo } from './client/stream.ts';

/** A stream's settings, even while it has no leader or is offline, so that it can be opened and diagnosed. */
export async function openingInfo(stream: JetStreamApi, signal: AbortSignal): Promise<StreamInfo> {
  try {
    return await stream.infoFromAnyReplica(signal);
  } catch (error) {
    if (!isOffline(error)) throw error;
    const { streams } = await describeStreams(stream.client, signal).catch((second: unknown) => {
      throw hasCode(second, 'NOT_ALLOWED') ? error : second;
    });
    const listed = streams.find(({ config }) => config.name === stream.name);
    if (listed) return listed;
    throw error;
  }
}
