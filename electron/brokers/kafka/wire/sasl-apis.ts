import { api, array, bytes, int16, int64, nullableString, since, string } from './types.ts';

/** From version 1 the exchange that follows is framed as requests. */
export const SaslHandshake = api(
  ['SaslHandshake', 17, 1, 1, Infinity],
  { mechanism: string },
  { error: int16, mechanisms: array(string) },
);

export const SaslAuthenticate = api(
  ['SaslAuthenticate', 36, 0, 2, 2],
  { data: bytes },
  { error: int16, message: nullableString, data: bytes, sessionLifetimeMs: since(1, int64) },
);
