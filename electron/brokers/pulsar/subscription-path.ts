import { classicPath, pathSegment } from '../../pulsar-client/core/admin-paths.ts';

/** Classic routes decode a subscription's name twice, so with one escape `a+b` would reach `a b`. */
export function classicSubscriptionPath(topic: string, name: string): string {
  return `${classicPath(topic)}/subscription/${pathSegment(pathSegment(name))}`;
}
