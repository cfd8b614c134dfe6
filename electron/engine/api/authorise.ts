import type { OperationAccess } from '../../../shared/contract/operation.ts';
import type { NamedResource } from '../../../shared/contract/resources.ts';
import { allows, allowsHost, EVERY } from '../../../shared/model/access.ts';
import type { HostAccess, Permission, Resource } from '../../../shared/model/access.ts';
import { hasCode, WeirError } from '../../../shared/model/errors.ts';
import type { Connection } from '../connections/connection.ts';
import type { CallContext } from '../connections/context.ts';
import type { Caller, Session } from './session.ts';

const HOST_NEEDS: Record<Exclude<HostAccess, 'none'>, string> = {
  handles: 'files',
  full: "the files, programs and network of Weir's computer",
};

function describe({ connection, topic }: Resource): string {
  if (connection === EVERY) return 'every connection';
  if (topic === undefined) return `the connection "${connection}"`;
  return `${topic === EVERY ? 'every topic' : topic} of the connection "${connection}"`;
}

function lacking({ principal }: Caller, permission: Permission, resource?: Resource): WeirError {
  const where = resource ? ` on ${describe(resource)}` : '';
  return new WeirError('NOT_ALLOWED', `${principal.name} lacks the permission "${permission}"${where}.`);
}

/** Why the caller may not do this, or null. It takes the topics' names to be full ones. */
export function accessRefusal(caller: Caller, permission: Permission, resources: NamedResource[]): WeirError | null {
  const refused = resources.find((resource) => !allows(caller.policy, resource.needs ?? permission, resource));
  return refused ? lacking(caller, refused.needs ?? permission, refused) : null;
}

export function authoriseHost({ principal, policy }: Caller, needed: HostAccess): void {
  if (needed === 'none' || allowsHost(policy, needed)) return;
  throw new WeirError('NOT_ALLOWED', `${principal.name} may not use ${HOST_NEEDS[needed]}.`);
}

/** Some adapters resolve short names themselves, so the topic is asked for its name too. */
async function isFullName(connection: Connection, name: string, signal: AbortSignal): Promise<boolean> {
  if (!connection.adapter.isFullName(name)) return false;
  try {
    return (await connection.topic(name, signal)).summary.name === name;
  } catch (error) {
    // That error lists the topics that the name could mean.
    if (hasCode(error, 'AMBIGUOUS_TOPIC')) return false;
    // A topic is named before it is created, and after it is deleted.
    if (hasCode(error, 'TOPIC_NOT_FOUND')) return true;
    throw error;
  }
}

/**
 * A caller who is limited to some topics must name them in full. A short name that fits a pattern can stand for a
 * topic that does not, and can come to stand for another between this check and its use.
 */
export async function authorise(
  caller: Caller,
  permission: Permission,
  resources: NamedResource[],
  { connections, signal }: Pick<CallContext, 'connections' | 'signal'>,
): Promise<void> {
  const refusal = accessRefusal(caller, permission, resources);
  if (refusal) throw refusal;
  for (const { connection, topic, needs = permission } of resources) {
    if (connection === EVERY || typeof topic !== 'string') continue;
    if (allows(caller.policy, needs, { connection, topic: EVERY })) continue;
    if (await isFullName(await connections.open(connection), topic, signal)) continue;
    throw new WeirError(
      'NOT_ALLOWED',
      `${caller.principal.name} may use only some topics, and "${topic}" is a short name.`,
      {
        hint: 'Give the full name.',
      },
    );
  }
}

/** Gives what the input names, once the session is known to be allowed all of it. */
export async function authoriseOperation<Input>(
  session: Session,
  { needs, on, host }: OperationAccess<Input>,
  input: Input,
  context: Pick<CallContext, 'connections' | 'signal'>,
): Promise<NamedResource[]> {
  if (!allows(session.policy, needs)) throw lacking(session, needs);
  authoriseHost(session, typeof host === 'function' ? host(input) : host);
  const named = on(input, session);
  await authorise(session, needs, named, context);
  return named;
}
