const MAX_TOOLTIP = 1000;

/** Gives whatever ends in an ellipsis its whole text as a tooltip, unless it has one of its own. */
export function showCutTextOnHover(): void {
  let titled: HTMLElement | null = null;
  document.addEventListener('pointerover', ({ target }) => {
    titled?.removeAttribute('title');
    const element =
      target instanceof Element ? target.closest<HTMLElement>('.ellipsis, [role=gridcell], td, th') : null;
    titled = element && element.scrollWidth > element.clientWidth && !element.closest('[title]') ? element : null;
    titled?.setAttribute('title', titled.textContent.slice(0, MAX_TOOLTIP));
  });
}
