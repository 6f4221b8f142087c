// The options `order` and `skip_sites`, as a list of {row, skipped}. Row 0 is a gap in the chain.

/** Whole numbers typed as 1,2,5-7. What is malformed is left for the server to explain. */
function numbers(text = "") {
  return [...text.matchAll(/(\d{1,3})(?:\s*[-–]\s*(\d{1,3}))?/g)].flatMap(([, from, to = from]) =>
    Array.from(
      { length: Math.abs(to - from) + 1 },
      (_, step) => +from + step * Math.sign(to - from),
    ),
  );
}

const asRead = (count) => Array.from({ length: count }, (_, row) => row + 1);

export function sitesOf({ order, skip_sites }, count) {
  const listed = numbers(order).filter((row) => row <= count);
  const skipped = numbers(skip_sites);
  const rows = listed.length ? listed : asRead(count);
  return rows.map((row, place) => ({ row, skipped: skipped.includes(place + 1) }));
}

export function optionsFor(sites, count) {
  const order = sites.map(({ row }) => row).join();
  return {
    order: order === asRead(count).join() ? "" : order,
    skip_sites: sites.flatMap(({ skipped }, place) => (skipped ? [place + 1] : [])).join(),
  };
}

/** The same arrangement of the same files, after they were read as other rows. */
export function carriedOver(options, before, after) {
  const sites = sitesOf(options, before.length)
    .map(({ row, skipped }) => ({
      row: row && (after.indexOf(before[row - 1]) + 1 || null),
      skipped,
    }))
    .filter(({ row }) => row !== null);
  after.forEach((name, row) => {
    if (before.includes(name)) return;
    const neighbour = sites.findIndex((site) => row > 0 && site.row === row);
    sites.splice(neighbour + 1 || row, 0, { row: row + 1, skipped: false });
  });
  if (!options.order) sites.sort((one, other) => one.row - other.row);
  return optionsFor(sites, after.length);
}
