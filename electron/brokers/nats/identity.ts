import { z } from 'zod';
import { hasCode } from '../../../shared/model/errors.ts';
import type { Identification } from '../identity.ts';
import { parseReply } from './client/client.ts';
import type { Client } from './client/client.ts';
import type { NatsSocket } from './client/connection.ts';
import { JetStreamApi } from './client/stream.ts';
import { streamFingerprint } from './stream-identity.ts';

const USER_INFO = '$SYS.REQ.USER.INFO';
const USER_INFO_MS = 3000;
const DEFAULT_ACCOUNT = '$G';

const userInfoSchema = z.object({ server: z.object({ id: z.string() }), data: z.object({ account: z.string() }) });

/** Undefined for a user who may not ask, and where no server answers. */
async function userInfo(
  client: Client,
  withoutUserInfo: WeakSet<NatsSocket>,
  signal: AbortSignal,
): Promise<z.infer<typeof userInfoSchema> | undefined> {
  // Beyond a prefix, JetStream is that of another server or account than the user's.
  if (client.hasOwnPrefix) return undefined;
  // To an older server it is an ordinary subject, which any subscriber may get and any stream may store.
  if (!(await client.isAtLeast(2, 10, signal))) return undefined;
  const connection = await client.connection(signal);
  if (withoutUserInfo.has(connection)) return undefined;
  try {
    const { body } = await connection.request({ subject: USER_INFO, body: '', timeoutMs: USER_INFO_MS }, signal);
    return userInfoSchema.safeParse(parseReply(body, USER_INFO)).data;
  } catch (error) {
    signal.throwIfAborted();
    // Without a system account, any subscriber to `>` turns "no responders" into silence.
    if (!hasCode(error, 'NOT_ALLOWED', 'NO_RESPONDERS', 'BROKER_REFUSED', 'CORRUPT_DATA', 'TIMEOUT')) throw error;
    withoutUserInfo.add(connection);
    return undefined;
  }
}

/** The domain of the JetStream that answers, which on a leaf node need not be the server's own. Undefined if none does. */
async function domainOf(client: Client, signal: AbortSignal): Promise<string | undefined> {
  try {
    return (await client.call<{ domain?: string }>('INFO', null, signal)).domain ?? '';
  } catch (error) {
    if (hasCode(error, 'NOT_ALLOWED', 'UNSUPPORTED', 'BROKER_UNAVAILABLE', 'BROKER_REFUSED', 'TIMEOUT'))
      return undefined;
    throw error;
  }
}

/**
 * NATS has no lasting id: unrelated servers share account names, and a server's id changes at each start.
 * Across restarts, and among the servers of a cluster, the proof is a stream's time of creation, in nanoseconds.
 */
export function natsIdentification(client: Client, signsIn: boolean): Identification {
  // These are not asked again, since the server logs each refusal, and each silence is a wait.
  const withoutUserInfo = new WeakSet<NatsSocket>();
  return {
    async describe(signal) {
      const [user, domain] = await Promise.all([userInfo(client, withoutUserInfo, signal), domainOf(client, signal)]);
      const account = user?.data.account;
      return {
        traits: {
          ...(account !== undefined && { Account: account }),
          ...(domain !== undefined && { 'JetStream domain': domain }),
        },
        marks: user ? [`${user.server.id} ${account}`] : [],
        dependsOnSignIn: signsIn || (account ?? DEFAULT_ACCOUNT) !== DEFAULT_ACCOUNT,
      };
    },
    fingerprint: async (stream, signal) => streamFingerprint(await new JetStreamApi(client, stream).info(signal)),
  };
}
