import type { RateMeter } from '../rate-meter.ts';
import type { StreamConfig } from './client/stream.ts';
import type { StreamSource } from './stream-log.ts';

/** The id of a stream's only part. */
export const PART = '0';

export interface StreamContext extends StreamSource {
  /** As it was when the stream was opened. */
  config: StreamConfig;
  domain: string | undefined;
  maxPayload: number;
  rates: RateMeter;
}
