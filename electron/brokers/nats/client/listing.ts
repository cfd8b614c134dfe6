import type { Client } from './client.ts';
import type { StreamInfo } from './stream.ts';

export interface StreamListing {
  /** One whose servers are all offline has its settings here, and an empty state. */
  streams: StreamInfo[];
  /** Those of which no server told anything. The reason is null unless the stream has been taken offline for good. */
  undescribed: Map<string, string | null>;
}

interface StreamPage {
  total: number;
  streams: StreamInfo[] | null;
  missing?: string[] | null;
  offline?: Record<string, string>;
}

export function listStreams(client: Client, subject: string | undefined, signal: AbortSignal): Promise<string[]> {
  type Page = { total: number; streams: string[] | null };
  return client.list('STREAM.NAMES', { subject }, ({ streams }: Page) => streams ?? [], signal);
}

export async function describeStreams(client: Client, signal: AbortSignal): Promise<StreamListing> {
  const listing: StreamListing = { streams: [], undescribed: new Map() };
  // Each stream counts once towards the offset of the next page, whether it is described, missing or both.
  const namesOf = ({ streams, missing, offline = {} }: StreamPage): string[] => {
    listing.streams.push(...(streams ?? []));
    const described = new Set(streams?.map(({ config }) => config.name));
    const others = (missing ?? []).filter((name) => !described.has(name));
    const reasons = new Map(Object.entries(offline));
    for (const name of others) listing.undescribed.set(name, reasons.get(name) ?? null);
    return [...described, ...others];
  };
  await client.list('STREAM.LIST', {}, namesOf, signal);
  return listing;
}
