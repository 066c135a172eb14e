/** Room for a page's heading, and for the bytes that a page gains by starting at a whole character. */
const HEADING_BYTES = 160;

/** The size of zoom's pages for a text of `total` bytes, if a result holds `limit`. Recall uses it to cite pages. */
export const zoomPageBytes = (total: number, limit: number): number => (total <= limit ? limit : limit - HEADING_BYTES);
