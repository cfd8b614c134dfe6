// Findings about what the broker copies besides a topic's own parts: consumers' positions, and other topics.

import { capitalised } from '../../text/words.ts';
import { rule } from '../rule.ts';
import { joined, partsNamed, rows } from '../words.ts';

export const consumerOffline = rule('consumer-offline', ['offlineSubscriptions'], ({ offlineSubscriptions }) =>
  offlineSubscriptions.map(({ subscription, reason }) => ({
    subject: subscription,
    severity: 'critical',
    message: `The consumer ${subscription} is offline, because ${reason}, so it delivers nothing.`,
    fix: 'Bring back the servers that hold it. With more replicas it would outlast the loss of one.',
    evidence: [['Cause', capitalised(reason)]],
    view: { kind: 'subscription', subscription },
  })),
);

/** One finding for all of a topic's consumers, since one server that is down is behind on every one of them. */
export const consumerUnderReplicated = rule('consumer-under-replicated', ['subscriptionReplication'], (known) => {
  const short = known.subscriptionReplication.filter(({ inSync, wanted }) => inSync < wanted);
  const [first] = short;
  if (!first) return [];
  const isRefusing = short.some(({ inSync, needed }) => inSync < (needed ?? 0));
  const names = short.map(({ subscription }) => subscription);
  return [
    {
      severity: isRefusing ? 'critical' : 'warning',
      message: `Not all replicas of the ${partsNamed('consumer', names)} are in sync${isRefusing ? ', and too few to confirm an acknowledgement' : ''}.`,
      fix: `Restart or repair ${joined([...new Set(short.flatMap(({ lagging }) => lagging))])}, or move the replicas elsewhere.`,
      evidence: rows(short, ({ subscription, inSync, wanted }) => [subscription, `${inSync} of ${wanted} in sync`]),
      view: { kind: 'subscription', subscription: first.subscription },
    },
  ];
});

export const sourceStalled = rule('source-stalled', ['upstreams'], ({ upstreams, partNoun }) => {
  const stalled = upstreams.flatMap(({ name, stall }) => (stall === null ? [] : [{ name, stall }]));
  const [first] = stalled;
  if (!first) return [];
  const cause = stalled.length === 1 ? `, because ${first.stall}` : '';
  return [
    {
      severity: 'critical',
      message: `The ${partNoun} gets nothing from ${joined(stalled.map(({ name }) => name))}${cause}.`,
      fix: 'Bring back the origin, or the link to it. A mirror of a stream that was made again has to be made again too.',
      evidence: rows(stalled, ({ name, stall }) => [name, capitalised(stall)]),
      view: { kind: 'details' },
    },
  ];
});
