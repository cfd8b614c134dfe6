import type { ComponentType } from 'react';
import type { Message } from '../../shared/model/message.ts';
import type { Part, TopicDescription } from '../../shared/model/topic.ts';
import { deferred } from '../ui/deferred.tsx';
import { capitalise } from '../ui/format.ts';
import { SegmentsTab } from './segments/segments-tab.tsx';
import { OnePartTab } from './topic/one-part-tab.tsx';

export interface TopicProps {
  connection: string;
  topic: TopicDescription;
}
export type PartProps = TopicProps & { part: Part };
export interface MessageProps {
  connection: string;
  message: Message;
}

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
  /** Leaves the page out where a broker has no use for it. */
  offered?: (broker: { requests: boolean }) => boolean;
  View: ComponentType<{ connection: string }>;
}

/** The tabs of a topic. Each gets a shortcut, a menu item and a line in the palette. */
export const TOPIC_TABS: TopicTab[] = [
  {
    id: 'parts',
    label: ({ partNoun }) => `${capitalise(partNoun)}s`,
    offered: ({ onePart }) => !onePart,
    View: SegmentsTab,
  },
  { id: 'parts', label: ({ partNoun }) => capitalise(partNoun), offered: ({ onePart }) => onePart, View: OnePartTab },
  {
    id: 'messages',
    label: () => 'Messages',
    View: deferred(async () => (await import('./messages/messages-tab.tsx')).MessagesTab),
  },
  {
    id: 'search',
    label: () => 'Search',
    View: deferred(async () => (await import('./search/search-tab.tsx')).SearchTab),
  },
  {
    id: 'keys',
    label: () => 'Keys',
    View: deferred(async () => (await import('./keys/keys-tab.tsx')).KeysTab),
  },
  {
    id: 'consumers',
    label: () => 'Consumers',
    View: deferred(async () => (await import('./consumers/consumers-tab.tsx')).ConsumersTab),
  },
  {
    id: 'transactions',
    label: () => 'Transactions',
    View: deferred(async () => (await import('./transactions/transactions-view.tsx')).TransactionsTab),
  },
  {
    id: 'schema',
    label: () => 'Schema',
    View: deferred(async () => (await import('./schema/schema-tab.tsx')).SchemaTab),
  },
  {
    id: 'overview',
    label: () => 'Details',
    offered: ({ absent }) => absent.overview === null,
    View: deferred(async () => (await import('./manage/overview-tab.tsx')).OverviewTab),
  },
];

/** Pages about a whole connection, listed in the sidebar above its topics. */
export const PAGES: Page[] = [
  {
    id: 'letters',
    label: 'Dead letters',
    View: deferred(async () => (await import('./letters/letters-page.tsx')).LettersPage),
  },
  {
    id: 'consumers',
    label: 'Consumers',
    View: deferred(async () => (await import('./consumers/consumers-page.tsx')).ConsumersPage),
  },
  {
    id: 'transactions',
    label: 'Transactions',
    View: deferred(async () => (await import('./transactions/transactions-view.tsx')).TransactionsPage),
  },
  {
    id: 'checks',
    label: 'Checks',
    View: deferred(async () => (await import('./checks/checks-page.tsx')).ChecksPage),
  },
  {
    id: 'request',
    label: 'Request',
    offered: ({ requests }) => requests,
    View: deferred(async () => (await import('./requests/request-page.tsx')).RequestPage),
  },
  {
    id: 'activity',
    label: 'Activity',
    View: deferred(async () => (await import('./activity/activity-page.tsx')).ActivityPage),
  },
];
