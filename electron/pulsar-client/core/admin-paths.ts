import { WeirError } from '../../../shared/model/errors.ts';
import { checkNamespace, parseTopicName } from './topic-name.ts';

/** What a URL path can carry as it stands. */
const PATH_SAFE = /^(?:[\w\-.~!$&'()*+,=:@]|%[\da-fA-F]{2})+$/;

/** Escapes one step of a path. */
export function pathSegment(name: string): string {
  if (name === '' || name === '.' || name === '..' || !name.isWellFormed()) {
    throw new WeirError('INVALID_INPUT', `"${name}" cannot be used as a name in the admin API`);
  }
  return encodeURIComponent(name);
}

export function namespacePath(namespace: string): string {
  return `/admin/v2/namespaces/${checkNamespace(namespace)}`;
}

/** Classic routes decode the name once. */
export function classicPath(topic: string): string {
  const { domain, namespace, local } = parseTopicName(topic, 'persistent');
  return `/admin/v2/${domain === 'non-persistent' ? domain : 'persistent'}/${namespace}/${pathSegment(local)}`;
}

/** For creating and migrating, the scalable routes that decode the name. */
export function scalableCreationPath(topic: string): string {
  const { namespace, local } = parseTopicName(topic);
  return `/admin/v2/scalable/${namespace}/${pathSegment(local)}`;
}

/** The other scalable routes take the name as it stands, so an escaped name would reach a different topic. */
export function scalablePath(topic: string): string {
  const { namespace, local } = parseTopicName(topic);
  if (PATH_SAFE.test(local) && !/^(\.|%2e){1,2}$/i.test(local)) return `/admin/v2/scalable/${namespace}/${local}`;
  throw new WeirError('UNSUPPORTED', `Pulsar's admin API cannot address the scalable topic "${local}"`, {
    hint: 'Its name needs escaping, which those routes do not undo. Reading and producing still work.',
  });
}

/** The controller passes a subscription's name on to its segments unescaped, where these would make it another name. */
export const GARBLED_BY_CONTROLLER = /[/;{}]|%[\da-f]{2}/i;

export function scalableSubscriptionRoute(name: string, garbled = GARBLED_BY_CONTROLLER): string {
  if (!garbled.test(name)) return `/subscriptions/${pathSegment(name)}`;
  throw new WeirError('UNSUPPORTED', `Pulsar's admin API cannot address the scalable subscription "${name}"`, {
    hint: 'It garbles names that have a slash, a semicolon, a brace or a %-escape. Consumers can still use them.',
  });
}
