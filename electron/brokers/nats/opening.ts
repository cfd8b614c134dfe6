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
    const { client, name } = stream;
    // A listing leaves out the domain.
    const asking = Promise.all([
      describeStreams(client, signal),
      client.call<{ domain?: string }>('INFO', null, signal),
    ]);
    const [{ streams }, { domain }] = await asking.catch((second: unknown) => {
      throw hasCode(second, 'NOT_ALLOWED') ? error : second;
    });
    const listed = streams.find(({ config }) => config.name === name);
    if (listed) return { ...listed, domain };
    throw error;
  }
}
