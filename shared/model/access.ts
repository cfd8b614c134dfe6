/**
 * None implies another.
 * - `inspect`: see topics, consumers, schemas and figures, but no message.
 * - `read`: see messages, or whatever is made from their content.
 * - `annotate`: change what Weir remembers for everyone, such as mutes and saved searches.
 * - `plan`: prepare a change to a broker. `apply`: carry one out.
 * - `audit`: see jobs and the audit log.
 * - `configure`: change connections and settings.
 */
export const PERMISSIONS = ['inspect', 'read', 'annotate', 'plan', 'apply', 'audit', 'configure'] as const;
export type Permission = (typeof PERMISSIONS)[number];

/**
 * How far a caller reaches into the computer that the engine runs on. Each level includes those before it.
 * - `none`: only the store, and the connections as they were configured.
 * - `handles`: also the files that the session holds handles to.
 * - `full`: also the keychain, processes, and any path, command, variable or address that an input or a file names.
 */
export const HOST_ACCESS_LEVELS = ['none', 'handles', 'full'] as const;
export type HostAccess = (typeof HOST_ACCESS_LEVELS)[number];

/** Stands for all connections or all topics. It is a symbol because any text can be a name. */
export const EVERY: unique symbol = Symbol('every');

/** A connection, or with `topic` some of its topics. */
export interface Resource {
  connection: string | typeof EVERY;
  topic?: string | typeof EVERY;
}

/** Who is calling. */
export interface Principal {
  /** As the audit log records it. */
  name: string;
}

/** In a pattern, `*` stands for any text. A topic's pattern is matched against its full name. */
export interface Grant {
  permissions: readonly Permission[];
  connections: readonly string[];
  topics: readonly string[];
}

/** What a session may do. Whatever no grant allows is refused. */
export interface AccessPolicy {
  grants: readonly Grant[];
  host: HostAccess;
}

export const FULL_ACCESS: AccessPolicy = {
  grants: [{ permissions: PERMISSIONS, connections: ['*'], topics: ['*'] }],
  host: 'full',
};

function matches(pattern: string, name: string): boolean {
  const [prefix = '', ...pieces] = pattern.split('*');
  const suffix = pieces.pop();
  if (suffix === undefined) return name === pattern;
  if (!name.startsWith(prefix)) return false;
  let matchedTo = prefix.length;
  for (const piece of pieces) {
    const foundAt = name.indexOf(piece, matchedTo);
    if (foundAt < 0) return false;
    matchedTo = foundAt + piece.length;
  }
  return name.slice(matchedTo).endsWith(suffix);
}

function covers(patterns: readonly string[], name: string | typeof EVERY | undefined): boolean {
  if (name === undefined) return true;
  return name === EVERY ? patterns.includes('*') : patterns.some((pattern) => matches(pattern, name));
}

/** Without a resource: whether the policy gives the permission anywhere. */
export function allows({ grants }: AccessPolicy, permission: Permission, resource?: Resource): boolean {
  return grants.some(
    ({ permissions, connections, topics }) =>
      permissions.includes(permission) && covers(connections, resource?.connection) && covers(topics, resource?.topic),
  );
}

export function allowsHost({ host }: AccessPolicy, needed: HostAccess): boolean {
  return HOST_ACCESS_LEVELS.indexOf(host) >= HOST_ACCESS_LEVELS.indexOf(needed);
}
