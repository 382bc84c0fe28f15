# What is installed besides the programs and plugins, and the packages that hold it all.
include(Notices.cmake)
include(Library.cmake)
include(Manual.cmake)
include(Packages.cmake)
