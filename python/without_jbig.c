// The wheel's libtiff links this in place of libjbig, which is under the GPL. JBIG holds images of one bit a pixel, and
// those are never read or written here. If a file names that codec all the same, libtiff reports the text below.

int jbg_dec_in(void) { return 1; }
const char* jbg_strerror(void) { return "this build has no JBIG codec"; }

int jbg_newlen(void) { return 0; }
unsigned long jbg_dec_getsize(void) { return 0; }
unsigned char* jbg_dec_getimage(void) { return 0; }
void jbg_dec_init(void) {}
void jbg_dec_free(void) {}
void jbg_enc_init(void) {}
void jbg_enc_out(void) {}
void jbg_enc_free(void) {}
