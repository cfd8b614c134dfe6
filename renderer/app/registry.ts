import type { ComponentType } from 'react';
import type { ClusterCapabilityName } from '../../shared/model/cluster-capabilities.ts';
import type { TopicDescription } from '../../shared/model/topic.ts';
import { OnePartTab } from '../features/segments/one-part-tab.tsx';
import { SegmentsTab } from '../features/segments/segments-tab.tsx';
import { deferred } from '../ui/deferred.tsx';
import { capitalised } from '../../shared/model/vocabulary.ts';
import type { TopicProps } from '../views/props.ts';

interface TopicTab {
  id: string;
  label: (topic: TopicDescription) => string;
  /** Leaves the tab out where a topic has no use for it. */
  offered?: (topic: TopicDescription) => boolean;
  View: ComponentType<TopicProps>;
}

interface Page {
  id: string;
  label: string;
  /** Leaves the page out where the cluster lacks this. */
  needs?: ClusterCapabilityName;
  View: ComponentType<{ connection: string }>;
}

/** The tabs of a topic. Each gets a shortcut, a menu item and a line in the palette. */
export const TOPIC_TABS: TopicTab[] = [
  {
    id: 'parts',
    label: ({ partNoun }) => `${capitalised(partNoun)}s`,
    offered: ({ onePart }) => !onePart,
    View: SegmentsTab,
  },
  { id: 'parts', label: ({ partNoun }) => capitalised(partNoun), offered: ({ onePart }) => onePart, View: OnePartTab },
  {
    id: 'messages',
    label: () => 'Messages',
    View: deferred(async () => (await import('../features/messages/messages-tab.tsx')).MessagesTab),
  },
  {
    id: 'search',
    label: () => 'Search',
    View: deferred(async () => (await import('../features/search/search-tab.tsx')).SearchTab),
  },
  {
    id: 'keys',
    label: () => 'Keys',
    View: deferred(async () => (await import('../features/keys/keys-tab.tsx')).KeysTab),
  },
  {
    id: 'consumers',
    label: () => 'Consumers',
    View: deferred(async () => (await import('../features/consumers/consumers-tab.tsx')).ConsumersTab),
  },
  {
    id: 'transactions',
    label: () => 'Transactions',
    View: deferred(async () => (await import('../features/transactions/transactions-view.tsx')).TransactionsTab),
  },
  {
    id: 'schema',
    label: () => 'Schema',
    View: deferred(async () => (await import('../features/schema/schema-tab.tsx')).SchemaTab),
  },
  {
    id: 'overview',
    label: () => 'Details',
    offered: ({ absent }) => absent.overview === null,
    View: deferred(async () => (await import('../features/manage/overview-tab.tsx')).OverviewTab),
  },
];

/** Pages about a whole connection, listed in the sidebar above its topics. */
export const PAGES: Page[] = [
  {
    id: 'letters',
    label: 'Dead letters',
    View: deferred(async () => (await import('../features/letters/letters-page.tsx')).LettersPage),
  },
  {
    id: 'consumers',
    label: 'Consumers',
    View: deferred(async () => (await import('../features/consumers/consumers-page.tsx')).ConsumersPage),
  },
  {
    id: 'transactions',
    label: 'Transactions',
    View: deferred(async () => (await import('../features/transactions/transactions-view.tsx')).TransactionsPage),
  },
  {
    id: 'checks',
    label: 'Checks',
    View: deferred(async () => (await import('../features/checks/checks-page.tsx')).ChecksPage),
  },
  {
    id: 'request',
    label: 'Request',
    needs: 'requests',
    View: deferred(async () => (await import('../features/requests/request-page.tsx')).RequestPage),
  },
  {
    id: 'activity',
    label: 'Activity',
    View: deferred(async () => (await import('../features/activity/activity-page.tsx')).ActivityPage),
  },
];
