import type { ComponentType } from 'react';
import { LayoutButtons } from './manage/layout-edit.tsx';
import { ProduceCopy } from './manage/topic-menu.tsx';
import { BrowsePart, KeyMessages, LocateKey } from './messages/links.tsx';
import type { MessageProps, PartProps } from './registry.ts';

/** The buttons under a selected segment or partition. */
export const PART_ACTIONS: ComponentType<PartProps>[] = [BrowsePart, LayoutButtons];

/** The buttons under a selected message. */
export const MESSAGE_ACTIONS: ComponentType<MessageProps>[] = [KeyMessages, LocateKey, ProduceCopy];
