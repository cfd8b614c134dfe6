import { isDeepStrictEqual } from 'node:util';
import type { ConnectionListing } from '../../../shared/model/connection.ts';
import { sleep } from '../../async/flow.ts';
import { Log } from '../../log/log.ts';
import type { Connections } from './connections.ts';

/** Only what is shown waits this long. Each operation and each write reads the store itself. */
const POLL_MS = 500;

const log = new Log('connections');

/** The connections, and again whenever any process has changed them. */
export async function* watchConnectionList(all: Connections, signal: AbortSignal): AsyncGenerator<ConnectionListing> {
  let last: ConnectionListing | undefined;
  for (let isFailing = false; ; await sleep(POLL_MS, signal)) {
    let listing: ConnectionListing;
    try {
      listing = { connections: await all.list(), editsElsewhere: all.editsElsewhere() };
    } catch (error) {
      if (!isFailing) log.dropped('Could not read the saved connections', error);
      isFailing = true;
      continue;
    }
    isFailing = false;
    if (!isDeepStrictEqual(listing, last)) yield listing;
    last = listing;
  }
}
