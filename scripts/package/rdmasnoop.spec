# `make rpm` packs the files that it has put in %%{_topdir}/root, with the portable program.
Name: rdmasnoop
Version: %{version}
Release: 1
Summary: Show which process, queue pair and container moves RDMA traffic
License: GPL-2.0-only OR BSD-2-Clause
# Only rdmasnoop-hardware-check needs more.
AutoReqProv: no
Requires: libc.so.6(GLIBC_%{glibc})(64bit)
Suggests: perftest, python3

%global _rpmdir %{_topdir}
%global _rpmfilename %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm
%global _buildhost localhost
# Whatever this machine's defaults: any rpm can unpack gzip, and FIPS mode refuses MD5.
%global _binary_payload w9.gzdio
%global _binary_filedigest_algorithm 8
%global _build_id_links none
%global debug_package %{nil}
%global __os_install_post %{nil}

%description
rdmasnoop attaches to jobs that are already running, and shows their RDMA
traffic, its sizes and why it fails. Tracing needs root, and a kernel with BTF.
rdmasnoop-hardware-check needs perftest and python3.

%install
cp -a '%{_topdir}/root/.' '%{buildroot}'

%files
/usr/bin/*
/usr/lib/systemd/system/rdmasnoop.service
/usr/share/bash-completion/completions/rdmasnoop
%doc /usr/share/man/man8/*
%dir /usr/share/doc/rdmasnoop
%license /usr/share/doc/rdmasnoop/LICENSE
%doc /usr/share/doc/rdmasnoop/README.md
%doc /usr/share/doc/rdmasnoop/docs
%doc /usr/share/doc/rdmasnoop/examples
