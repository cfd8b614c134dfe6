import type { ReactNode } from 'react';
import { openTab } from '../../state/navigation.ts';
import { Button } from '../../ui/button.tsx';
import type { PartProps } from '../../views/props.ts';

export function BrowsePart({ part }: PartProps): ReactNode {
  return <Button onClick={() => openTab('messages', { part: part.id })}>Browse messages</Button>;
}
