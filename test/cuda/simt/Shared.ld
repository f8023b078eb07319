/* Marks the ends of the __shared__ variables. The linker would do that itself
   for a section named like a C identifier, but ASan leaves those unguarded. */
SECTIONS {
  .simt.shared : {
    HIDDEN(ftcSimtSharedBegin = .);
    *(.simt.shared)
    HIDDEN(ftcSimtSharedEnd = .);
  }
} INSERT AFTER .data;
