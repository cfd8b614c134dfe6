// The streams that a stream copies from: the origin of a mirror, or its sources.

import { hasCode, isTransient } from '../../../shared/model/errors.ts';
import type { Upstream } from '../health.ts';
import { ALL, JetStreamApi } from './client/stream.ts';
import type { SourceConfig, SourceInfo, StreamConfig, StreamInfo } from './client/stream.ts';
import { describePrefix } from './client/url.ts';

/** An origin sends a heartbeat each second, and after this long without one the server starts over. */
const SILENT_MS = 10_000;
/** A copy is read most when its origin is down, so a look at the origin must not hold it up. */
const ORIGIN_ANSWER_MS = 2000;

/** As in `ORDERS in the domain hub`. */
export function originName({ name, external }: SourceConfig): string {
  return external?.api ? `${name} ${describePrefix(external.api.replace(/\.$/, ''))}` : name;
}

function filtersIn({ filter_subject: filter, subject_transforms: transforms }: SourceConfig): string[] {
  return [filter, ...(transforms ?? []).map(({ src }) => src)].flatMap((one) => (one && one !== ALL ? [one] : []));
}

/** Such a mirror keeps its origin's sequences, and leaves a gap for each message that it does not take. */
export function skipsSequences({ mirror }: StreamConfig): boolean {
  return mirror !== undefined && filtersIn(mirror).length > 0;
}

function stallOf({ error, active = -1 }: SourceInfo, { created, cluster, ts }: StreamInfo): string | null {
  if (error) return `the server reports "${error.description ?? `error ${error.code}`}"`;
  if (active >= 0) return active / 1e6 > SILENT_MS ? `it has been silent for ${Math.round(active / 1e9)} s` : null;
  // A new stream, or a new leader, has yet to make contact.
  const triedMs = (ts ? Date.parse(ts) : Date.now()) - Date.parse(cluster?.leader_since ?? created);
  return triedMs > SILENT_MS ? 'it does not answer' : null;
}

function toUpstream(source: SourceInfo, info: StreamInfo): Upstream {
  const filters = filtersIn(source);
  const stall = stallOf(source, info);
  return {
    name: `${originName(source)}${filters.length > 0 ? ` (${filters.join(', ')})` : ''}`,
    // The lag is what the origin last told, so it says nothing once contact is lost.
    lag: stall === null && (source.active ?? -1) >= 0 ? (source.lag ?? 0) : null,
    stall,
  };
}

/** What the server is slow to report, or never does: a mirror waits in silence for sequences that a new origin lacks. */
async function stallSeenAtOrigin(
  { client }: JetStreamApi,
  source: SourceInfo,
  { config, state }: StreamInfo,
  signal: AbortSignal,
): Promise<string | null> {
  if (source.external) return null;
  const soon = AbortSignal.timeout(ORIGIN_ANSWER_MS);
  try {
    const { last_seq: last } = (await new JetStreamApi(client, source.name).info(AbortSignal.any([signal, soon])))
      .state;
    if (!config.mirror || state.messages === 0 || last >= state.last_seq) return null;
    return `it ends at sequence ${last} and the mirror at ${state.last_seq}, so it has been made again`;
  } catch (error) {
    signal.throwIfAborted();
    if (hasCode(error, 'TOPIC_NOT_FOUND')) return 'there is no such stream';
    // The copy's own report stands, and shows an origin that is away as silent.
    if (soon.aborted || hasCode(error, 'NOT_ALLOWED') || isTransient(error)) return null;
    throw error;
  }
}

/** As the stream itself reports them. */
function reportedUpstreams(info: StreamInfo): Upstream[] {
  return sourcesIn(info).map((source) => toUpstream(source, info));
}

function sourcesIn({ mirror, sources }: StreamInfo): SourceInfo[] {
  return mirror ? [mirror] : (sources ?? []);
}

export function upstreamsOf(stream: JetStreamApi, info: StreamInfo, signal: AbortSignal): Promise<Upstream[]> {
  return Promise.all(
    reportedUpstreams(info).map(async (upstream, index) => {
      const stall = upstream.stall ?? (await stallSeenAtOrigin(stream, sourcesIn(info)[index]!, info, signal));
      return stall === null ? upstream : { ...upstream, lag: null, stall };
    }),
  );
}

function describeProgress({ lag, stall }: Upstream): string {
  if (stall !== null) return `stalled, since ${stall}`;
  if (lag === null) return 'no contact yet';
  return lag === 0 ? 'up to date' : `${lag.toLocaleString('en')} ${lag === 1 ? 'message' : 'messages'} behind`;
}

export function originFacts({ mirror, sources = [] }: StreamConfig, upstreams: Upstream[]): [string, string][] {
  const texts = upstreams.map((upstream) => `${upstream.name}: ${describeProgress(upstream)}`);
  if (mirror) return [['Mirror of', texts[0] ?? originName(mirror)]];
  const all = texts.length > 0 ? texts : sources.map(originName);
  return all.length > 0 ? [['Sources', all.join('; ')]] : [];
}

/** A sentence for each origin that may have newer messages than the stream. */
export function originCaveats(upstreams: Upstream[]): string[] {
  return upstreams
    .filter(({ lag }) => lag !== 0)
    .map((upstream) => `Its copy of ${upstream.name} may lack newer values: ${describeProgress(upstream)}.`);
}
