import type { ComponentType } from 'react';
import { CopyCheckpoint } from './consumers/copy-checkpoint.tsx';
import { BusiestKeys, KeyVersions } from './keys/links.tsx';
import { ReplayMessage } from './letters/links.tsx';
import { LayoutButtons } from './manage/layout-edit.tsx';
import { ProduceCopy } from './manage/topic-menu.tsx';
import { BrowsePart, KeyMessages, LocateKey } from './messages/links.tsx';
import type { MessageProps, PartProps } from './registry.ts';

/** The buttons under a selected segment or partition. */
export const PART_ACTIONS: ComponentType<PartProps>[] = [BrowsePart, BusiestKeys, LayoutButtons];

/** The buttons under a selected message. */
export const MESSAGE_ACTIONS: ComponentType<MessageProps>[] = [
  KeyMessages,
  KeyVersions,
  LocateKey,
  CopyCheckpoint,
  ProduceCopy,
  ReplayMessage,
];
