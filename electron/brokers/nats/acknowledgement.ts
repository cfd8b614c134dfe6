import { parseReply } from './client/client.ts';
import type { StreamContext } from './context.ts';

export interface Acknowledgement {
  stream: string;
  domain?: string;
  seq: number;
  duplicate?: boolean;
}

const ACKNOWLEDGEMENT = /^\{("error":\{.*\},)?"stream":"(.*?)"[,}]/s;

/**
 * Any subscriber of the subject may reply too, so only what names a stream counts. So may a stream of another domain,
 * even of the same name. A refusal names no domain.
 */
export function acknowledgementIn(
  body: Buffer,
  subject: string,
  { config, domain }: Pick<StreamContext, 'config' | 'domain'>,
): Acknowledgement | undefined {
  const [isFromStream, refusal, stream] = ACKNOWLEDGEMENT.exec(body.toString()) ?? [];
  if (!isFromStream || (refusal && domain && stream !== config.name)) return undefined;
  const acknowledgement = parseReply<Acknowledgement>(body, subject);
  return acknowledgement.domain === domain ? acknowledgement : undefined;
}
