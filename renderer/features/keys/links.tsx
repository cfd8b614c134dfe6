import type { ReactNode } from 'react';
import { openTab } from '../../state/navigation.ts';
import { Button } from '../../ui/button.tsx';
import type { PartProps } from '../../views/props.ts';

export function BusiestKeys({ part }: PartProps): ReactNode {
  return <Button onClick={() => openTab('keys', { view: 'load', part: part.id })}>Busiest keys</Button>;
}
