const SUPER_USER = 'a super-user';
const TENANT_ADMIN = 'an admin of the tenant';

/** The first that fits a route. */
const ADMIN_ROUTES: [route: RegExp, needs: string][] = [
  [/^\w+ \/admin\/v\d\/(tenants|clusters|brokers|broker-stats|transactions)\b/, SUPER_USER],
  [/^\w+ \/admin\/v2\/namespaces\//, TENANT_ADMIN],
  [/^\w+ \/admin\/v2\/[\w-]+\/[^/]+\/[^/]+\/[^/]+\/subscriptions?\//, 'the consume permission, for that subscription'],
  [/^GET \/admin\/v2\/schemas\//, 'the consume or produce permission'],
  [/^GET \/admin\/v2\/[\w-]+\/[^/]+\/[^/]+(\/[^/]+)?$/, 'the consume or produce permission'],
  [/^GET .*(stats|partitions|subscriptions|lastMessageId)$/i, 'the consume or produce permission'],
];

/** The role that a subscription's name must begin with, if that is what the broker refused. */
export function roleToPrefix(refusal: string): string | undefined {
  return /prefixed by the authentication role, like (.+)-xxxx for topic/.exec(refusal)?.[1];
}

/** The admin API names the Java method that refused. Only the operation, its policy and its subject say anything. */
export function plainRefusal(refusal: string): string {
  const [, operation] = /^Unauthorized to validate.* operation \[(\w+)\]/.exec(refusal) ?? [];
  if (!operation) return refusal;
  const [, policy] = /on policy \[(\w+)\]/.exec(refusal) ?? [];
  const [, subject] = /on (?:topic|namespace|tenant) \[([^\]]+)\]/.exec(refusal) ?? [];
  const action = (policy ? `${operation} the ${policy} policy` : operation).toLowerCase().replaceAll('_', ' ');
  return `The broker refused "${action}"${subject ? ` on ${subject}` : ''}`;
}

/** The next step after such a refusal. No grant would help. */
export function prefixHint(refusal: string): string | undefined {
  const role = roleToPrefix(refusal);
  return (
    role &&
    `The namespace has subscriptionAuthMode=Prefix. Use a subscription whose name begins with "${role}", or connect as an admin of the tenant.`
  );
}

/** Pulsar's refusals name an operation of its own, and not what an administrator would grant. */
export function neededForRoute(method: string, path: string): string {
  return ADMIN_ROUTES.find(([route]) => route.test(`${method} ${path}`))?.[1] ?? TENANT_ADMIN;
}

/** For a refusal on the binary port, which says only in its text what was asked for. */
export function neededForCommand(refusal: string): string {
  if (/GetTopicsOfNamespace/.test(refusal)) return 'the consume or produce permission on the namespace';
  if (/authorized to produce/i.test(refusal)) return 'the produce permission';
  return /authorized to subscribe/i.test(refusal) ? 'the consume permission' : 'the consume or produce permission';
}
