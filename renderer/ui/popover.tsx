import { ChevronDown } from 'lucide-react';
import { useId, useState } from 'react';
import type { ReactNode } from 'react';
import { Button } from './button.tsx';

interface PopoverProps {
  label: string;
  /** What the button shows, if more than the label. It is also the button's name. */
  trigger?: ReactNode;
  className?: string;
  children: ReactNode;
}

/** A button that opens a panel. Choosing an `item` in it closes it. */
export function Popover({ label, trigger, className, children }: PopoverProps): ReactNode {
  const id = useId();
  const [open, setOpen] = useState(false);
  return (
    <>
      <Button popoverTarget={id} className={className}>
        {trigger ?? label}
        <ChevronDown size={14} className="muted" />
      </Button>
      <div
        id={id}
        popover="auto"
        className="popover"
        role="group"
        aria-label={label}
        onBeforeToggle={({ newState }) => setOpen(newState === 'open')}
        onClick={({ target, currentTarget }) => {
          if (target instanceof Element && target.closest('.item')) currentTarget.hidePopover();
        }}
      >
        {open && children}
      </div>
    </>
  );
}
