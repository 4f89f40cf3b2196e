// libgcc lacks the run-time ABI's name for this routine.
unsigned short __gnu_d2h_ieee(unsigned long long bits);
unsigned short __aeabi_d2h(unsigned long long bits) { return __gnu_d2h_ieee(bits); }
